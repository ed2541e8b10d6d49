# maniera::cuda. Only the runtime is linked, statically; the driver, cuBLAS, cuDNN and NCCL are loaded when needed.
set(MANIERA_CUDA_TARGETS 80 89 90 CACHE STRING "GPUs to compile for; later ones compile the PTX at start-up")
set(MANIERA_CUDA_HEADERS "" CACHE STRING "Folders with headers that the toolkit lacks, such as those of cuBLAS or NVTX")

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT}/include ${CUDAToolkit_INCLUDE_DIRS})
if(NOT NCCL_INCLUDE_DIR)
  message(STATUS "Building without NCCL, so several GPUs cannot share a run (name its folder in NCCL_ROOT)")
endif()

function(compile_as_kernels target)
  cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
  list(TRANSFORM MANIERA_CUDA_TARGETS PREPEND sm_ OUTPUT_VARIABLE targets)
  list(JOIN targets , targets)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  # After the toolkit's own, since a wheel's runtime headers may be of another version.
  foreach(folder ${MANIERA_CUDA_HEADERS})
    target_compile_options(${target} PRIVATE -Xcompiler=-idirafter${folder})
  endforeach()
  target_compile_definitions(${target} PRIVATE MANIERA_CUDA_FOLDER="${CUDAToolkit_LIBRARY_DIR}"
                                               MANIERA_CUDNN_FOLDER="${cudnn_folder}" MANIERA_NCCL_FOLDER="${NCCL_INCLUDE_DIR}/../lib")
  if(NCCL_INCLUDE_DIR)
    target_include_directories(${target} SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
    target_compile_definitions(${target} PRIVATE MANIERA_NCCL)
  endif()
  target_compile_options(${target} PRIVATE
    "--generate-code=arch=compute_80,code=[compute_80,${targets}]"
    --extended-lambda --expt-relaxed-constexpr --generate-line-info -Xptxas=--warn-on-spills
    $<$<BOOL:${MANIERA_WERROR}>:--Werror=all-warnings -Xptxas=--warning-as-error>)
endfunction()

add_library(maniera_cuda STATIC backend.cu)
add_library(maniera::cuda ALIAS maniera_cuda)
compile_as_kernels(maniera_cuda)
target_link_libraries(maniera_cuda PUBLIC maniera PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_definitions(maniera_cuda PUBLIC MANIERA_CUDA)
