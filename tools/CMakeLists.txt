find_package(CLI11 REQUIRED)

petal_library(loopback loopback USES petal::chain petal::wire PRIVATE Boost::headers Threads::Threads)
target_include_directories(petal_loopback PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)

petal_program(petal cli petal::client petal::loopback petal::keys petal::os CLI11::CLI11 nlohmann_json::nlohmann_json)

if(PETAL_BUILD_RELAY)
    petal_library(relay_trial relay_trial USES petal::relay)
    target_include_directories(petal_relay_trial PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(petal PRIVATE petal::relay_trial)
    set_property(SOURCE cli/main.cpp APPEND PROPERTY COMPILE_DEFINITIONS PETAL_WITH_RELAY)
else()
    set_property(SOURCE cli/relay_commands.cpp PROPERTY HEADER_FILE_ONLY ON)
endif()

# Built as an app would build them, with the public headers alone. The package tests build restore.c.
function(petal_example name library)
    add_executable(${name}_example examples/${name}.cpp)
    target_link_libraries(${name}_example PRIVATE petal::${library})
endfunction()
petal_example(restore client)
petal_example(own_wallet peer_scan)
petal_example(filter filter)
if(PETAL_BUILD_RELAY)
    petal_example(relay relay)
endif()

add_subdirectory(dev)
