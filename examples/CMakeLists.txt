add_library(maniera_kernels STATIC kernels.cpp)
target_link_libraries(maniera_kernels PUBLIC maniera)
target_compile_definitions(maniera_kernels PUBLIC MANIERA_EXTERN_KERNELS)
compile_for_libraries(maniera_kernels)

add_library(maniera_checks STATIC EXCLUDE_FROM_ALL checks_on_ref.cpp checks_on_device.cpp)
target_link_libraries(maniera_checks PRIVATE maniera_kernels)
target_compile_definitions(maniera_checks PUBLIC MANIERA_EXTERN_CHECKS
                           PRIVATE $<$<TARGET_EXISTS:maniera_cuda>:MANIERA_CUDA>)
if(NOT MSVC)
  target_compile_options(maniera_checks PRIVATE -O1)
endif()

add_subdirectory(ladder)

if(NOT MANIERA_BUILD_PROGRAM)
  return()
endif()
add_subdirectory(cli)
add_subdirectory(deep_pink)

file(GLOB numbered CONFIGURE_DEPENDS [0-9][0-9]_*.cpp)
foreach(source IN LISTS numbered)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE maniera_kernels maniera::download)
  # Their time goes to the kernels, which are optimised already; unless they bring their own.
  if(NOT MSVC AND NOT name MATCHES kernel)
    target_compile_options(${name} PRIVATE -O0)
  endif()
endforeach()
