find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

petal_library(test_support support USES petal::primitives GTest::gmock nlohmann_json::nlohmann_json)
target_include_directories(petal_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(petal_test_support PRIVATE PETAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# petal_tests(FOLDER targets...) makes FOLDER_tests, and gives its tests the CTest label FOLDER.
function(petal_tests folder)
    petal_program(${folder}_tests ${folder} petal::test_support GTest::gmock_main rapidcheck ${ARGN})
    if(NOT TARGET ${folder}_tests) # BOOTSTRAP
        return() # BOOTSTRAP
    endif() # BOOTSTRAP
    gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${folder} TIMEOUT 600)
endfunction()

petal_tests(filter petal::filter hwy::hwy)
if(PETAL_FILTER_ONLY)
    return()
endif()

petal_tests(base)
petal_tests(primitives petal::chain)
petal_tests(chain petal::chain)
petal_tests(wire petal::wire)
petal_tests(keys petal::keys petal::chain)
petal_tests(psbt petal::psbt)
petal_tests(spend petal::spend)
petal_tests(privacy petal::privacy)
petal_tests(discovery petal::discovery)
petal_tests(net petal::net)
petal_tests(loopback petal::loopback)
petal_tests(wallet petal::store petal::loopback)
petal_tests(sync petal::sync)
petal_tests(store petal::store petal::client petal::loopback SQLite::SQLite3)
petal_tests(sim petal::store petal::loopback)
petal_tests(client petal::client petal::store petal::loopback)
petal_tests(dial petal::client petal::store petal::loopback)
petal_tests(audit petal::audit)
petal_tests(broadcast petal::client petal::store petal::loopback)
petal_tests(cli petal::loopback petal::keys)
petal_library(node_harness node/harness USES petal::test_support petal::client petal::loopback petal::keys)
petal_tests(node petal::node_harness)
petal_tests(replay petal::node_harness)

petal_library(fuzz_targets fuzz/targets USES petal::store petal::net petal::loopback)
target_include_directories(petal_fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
petal_tests(fuzz petal::fuzz_targets)
# Compiled in every build, so that it is linted too.
petal_library(fuzz_main fuzz/libfuzzer USES petal::fuzz_targets)
if(PETAL_BUILD_FUZZERS)
    foreach(target wire structures text session)
        add_executable(fuzz_${target} $<TARGET_OBJECTS:petal_fuzz_main>)
        target_link_libraries(fuzz_${target} PRIVATE petal::fuzz_targets -fsanitize=fuzzer)
    endforeach()
endif()

# These drive the built command.
foreach(tests cli_tests client_tests node_tests)
    if(TARGET ${tests} AND TARGET petal) # BOOTSTRAP
    target_compile_definitions(${tests} PRIVATE PETAL_COMMAND="$<TARGET_FILE:petal>")
    add_dependencies(${tests} petal)
    endif() # BOOTSTRAP
endforeach()
if(TARGET cli_tests) # BOOTSTRAP
target_compile_definitions(cli_tests PRIVATE PETAL_EXAMPLE="$<TARGET_FILE:restore_example>")
add_dependencies(cli_tests restore_example)
endif() # BOOTSTRAP

petal_tests(peer_scan petal::peer_scan petal::client petal::keys petal::loopback)
target_compile_definitions(peer_scan_tests PRIVATE PETAL_EXAMPLE="$<TARGET_FILE:own_wallet_example>")
add_dependencies(peer_scan_tests own_wallet_example)
petal_tests(capi petal::c petal::client petal::keys petal::loopback)

if(PETAL_INSTALL)
    # These install this build, and make apps of it with the same compiler and sanitizers.
    petal_tests(package petal::client petal::keys petal::loopback)
    target_compile_definitions(package_tests PRIVATE PETAL_CMAKE="${CMAKE_COMMAND}" PETAL_BUILD="${PROJECT_BINARY_DIR}"
        PETAL_COMPILER="${CMAKE_CXX_COMPILER}" PETAL_FLAGS="${CMAKE_CXX_FLAGS}" PETAL_VERSION="${PROJECT_VERSION}")
    get_property(installed DIRECTORY ${PROJECT_SOURCE_DIR}/src PROPERTY BUILDSYSTEM_TARGETS)
    add_dependencies(package_tests petal ${installed})
endif()
