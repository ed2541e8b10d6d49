add_library(maniera_kernels STATIC kernels.cpp)
target_link_libraries(maniera_kernels PUBLIC maniera)
target_compile_definitions(maniera_kernels PUBLIC MANIERA_EXTERN_KERNELS)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_executable(maniera_program cli/main.cpp cli/games.cpp cli/predict.cpp cli/evaluate.cpp cli/finetune.cpp
               cli/identify.cpp cli/style_train.cpp cli/style_embed.cpp cli/style_enroll.cpp cli/style_evaluate.cpp)
target_link_libraries(maniera_program PRIVATE maniera_kernels maniera::io CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(maniera_program PRIVATE MANIERA_VERSION="${PROJECT_VERSION}"
                                                   MANIERA_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models")
# One translation unit, because each would spend most of its time on CLI11 and nlohmann-json.
set_target_properties(maniera_program PROPERTIES OUTPUT_NAME maniera UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(custom_operation custom_operation.cpp)
target_link_libraries(custom_operation PRIVATE maniera)
