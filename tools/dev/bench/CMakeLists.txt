find_package(benchmark REQUIRED)

add_executable(filter_bench filter_bench.cpp)
petal_configure(filter_bench)
# The plain reference that it is timed against belongs to the tests.
target_include_directories(filter_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(filter_bench PRIVATE petal::filter benchmark::benchmark_main)

add_executable(transport_bench transport_bench.cpp)
petal_configure(transport_bench)
target_link_libraries(transport_bench PRIVATE petal::wire benchmark::benchmark_main)

if(PETAL_BUILD_RELAY)
    add_executable(relay_bench relay_bench.cpp)
    petal_configure(relay_bench)
    target_link_libraries(relay_bench PRIVATE petal::relay_trial benchmark::benchmark_main)
endif()

# These start nodes and read files through the tests' harness.
if(PETAL_BUILD_TESTS)
    petal_program(restore_bench restore petal::node_harness petal::store petal::c)
    target_compile_definitions(restore_bench PRIVATE PETAL_COMMAND="$<TARGET_FILE:petal>")
    add_dependencies(restore_bench petal)

    add_executable(spend_bench spend_bench.cpp)
    petal_configure(spend_bench)
    target_link_libraries(spend_bench PRIVATE petal::client petal::store petal::test_support benchmark::benchmark_main)

    add_executable(header_bench header_bench.cpp)
    petal_configure(header_bench)
    target_link_libraries(header_bench PRIVATE petal::client petal::store petal::test_support benchmark::benchmark_main)
endif()
