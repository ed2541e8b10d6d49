# For clang-tidy. libFuzzer needs clang, whichever compiler builds the rest, so run.sh does the building.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL targets.cpp)
target_link_libraries(fuzz_targets PRIVATE maniera_kernels maniera::io)

add_test(NAME fuzzers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${CMAKE_CURRENT_BINARY_DIR} -runs=5000 -seed=1)
set_tests_properties(fuzzers PROPERTIES COST 100)
