find_package(benchmark REQUIRED)

add_executable(filter_bench filter_bench.cpp)
petal_configure(filter_bench)
# The plain reference that it is timed against belongs to the tests.
target_include_directories(filter_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(filter_bench PRIVATE petal::filter benchmark::benchmark_main)
