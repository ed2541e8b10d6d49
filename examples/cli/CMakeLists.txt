if(NOT TARGET maniera_download)
  message(FATAL_ERROR "The program needs the libraries that examples/install_packages.sh installs")
endif()
find_package(CLI11 REQUIRED)
file(GLOB commands CONFIGURE_DEPENDS *.cpp)
add_library(maniera_commands OBJECT ${commands})
target_link_libraries(maniera_commands PUBLIC cpu_ladder maniera_checks maniera::download maniera_mpi CLI11::CLI11)
target_compile_definitions(maniera_commands PRIVATE MANIERA_VERSION="${PROJECT_VERSION}"
                           $<$<TARGET_EXISTS:maniera_cuda>:MANIERA_CUDA>)
target_compile_options(maniera_commands PRIVATE ${MANIERA_HOST_OPTIMISATION})
# One translation unit, because each would spend most of its time on CLI11 and nlohmann-json.
set_target_properties(maniera_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(maniera_program)
target_link_libraries(maniera_program PRIVATE maniera_commands cpu_ladder $<TARGET_NAME_IF_EXISTS:cuda_ladder>)
set_target_properties(maniera_program PROPERTIES OUTPUT_NAME maniera)

load_libraries_late(maniera_commands MPI)
if(loads_late)
  target_link_options(maniera_program PRIVATE LINKER:--as-needed)
endif()
