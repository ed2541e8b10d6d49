# find_package(maniera [COMPONENTS io download cuda c c_inference]). Each optional target exists wherever its libraries do.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/maniera-targets.cmake)
get_filename_component(maniera_MODELS_DIR ${CMAKE_CURRENT_LIST_DIR}/../../../share/maniera/models ABSOLUTE)

include(${CMAKE_CURRENT_LIST_DIR}/io_libraries.cmake)
if(maniera_io_libraries AND NOT TARGET maniera::io)
  add_library(maniera::io INTERFACE IMPORTED)
  target_link_libraries(maniera::io INTERFACE maniera::maniera ${maniera_io_libraries})
endif()
if(maniera_download_libraries AND NOT TARGET maniera::download)
  add_library(maniera::download INTERFACE IMPORTED)
  target_link_libraries(maniera::download INTERFACE maniera::io ${maniera_download_libraries})
endif()

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/cuda-targets.cmake)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/cuda-targets.cmake)
  endif()
endif()

# The libraries for C are installed only if they were built.
foreach(maniera_suffix IN ITEMS "" _inference)
  if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/../../libmaniera${maniera_suffix}.a)
    include(${CMAKE_CURRENT_LIST_DIR}/c${maniera_suffix}-targets.cmake)
  endif()
endforeach()

foreach(maniera_component IN LISTS maniera_FIND_COMPONENTS)
  if(TARGET maniera::${maniera_component})
    set(maniera_${maniera_component}_FOUND TRUE)
  elseif(maniera_FIND_REQUIRED_${maniera_component})
    set(maniera_FOUND FALSE)
    string(CONCAT maniera_NOT_FOUND_MESSAGE "There is no maniera::${maniera_component}. "
      "maniera::io needs zlib, bzip2, zstd, libzip, utf8proc, nlohmann-json and pkg-config; "
      "maniera::download needs those, libcurl and OpenSSL; "
      "the targets for C need a maniera that was built with them; "
      "maniera::cuda needs the CUDA Toolkit, and a maniera that was built with it.")
  endif()
endforeach()
