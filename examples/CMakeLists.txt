add_library(maniera_kernels STATIC kernels.cpp)
target_link_libraries(maniera_kernels PUBLIC maniera)
target_compile_definitions(maniera_kernels PUBLIC MANIERA_EXTERN_KERNELS)

if(NOT MANIERA_BUILD_PROGRAM)
  return()
endif()
if(NOT TARGET maniera_io)
  message(FATAL_ERROR "The program needs zlib and zstd (Debian: zlib1g-dev libzstd-dev)")
endif()
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_library(maniera_commands OBJECT ${commands})
target_link_libraries(maniera_commands PUBLIC cpu_ladder maniera::io CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(maniera_commands PRIVATE MANIERA_VERSION="${PROJECT_VERSION}"
                           MANIERA_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models" $<$<TARGET_EXISTS:maniera_cuda>:MANIERA_CUDA>)
# One translation unit, because each would spend most of its time on CLI11 and nlohmann-json.
set_target_properties(maniera_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(maniera_program)
target_link_libraries(maniera_program PRIVATE maniera_commands cpu_ladder $<TARGET_NAME_IF_EXISTS:cuda_ladder>)
set_target_properties(maniera_program PROPERTIES OUTPUT_NAME maniera)

add_executable(custom_operation custom_operation.cpp)
target_link_libraries(custom_operation PRIVATE maniera)
