add_executable(deep_pink main.cpp)
target_link_libraries(deep_pink PRIVATE maniera_kernels maniera::io)
if(NOT MSVC)
  # Most of its time is in the kernels, and this builds in two thirds of the time.
  target_compile_options(deep_pink PRIVATE -O1)
endif()
