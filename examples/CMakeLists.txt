add_library(maniera_kernels STATIC kernels.cpp)
target_link_libraries(maniera_kernels PUBLIC maniera)
target_compile_definitions(maniera_kernels PUBLIC MANIERA_EXTERN_KERNELS)

if(NOT MANIERA_BUILD_PROGRAM)
  return()
endif()
add_subdirectory(cli)

add_executable(custom_operation custom_operation.cpp)
target_link_libraries(custom_operation PRIVATE maniera)
