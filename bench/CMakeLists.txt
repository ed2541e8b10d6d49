if(NOT MANIERA_BUILD_TESTS)
  return()
endif()
find_package(benchmark REQUIRED)
add_executable(maniera_bench benchmarks.cpp)
target_link_libraries(maniera_bench PRIVATE maniera_kernels benchmark::benchmark_main)

add_executable(personal_identification personal_identification.cpp)
target_link_libraries(personal_identification PRIVATE maniera_kernels maniera::io)
