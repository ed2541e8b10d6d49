cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(maniera 0.1 REQUIRED COMPONENTS c c_inference)
foreach(library IN ITEMS c c_static c_inference c_inference_static)
  add_executable(with_${library} ${SOURCE})
  target_link_libraries(with_${library} PRIVATE maniera::${library})
endforeach()
