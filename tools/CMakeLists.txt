find_package(CLI11 REQUIRED)

petal_library(loopback loopback USES petal::chain petal::wire PRIVATE Boost::headers Threads::Threads)
target_include_directories(petal_loopback PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)

petal_program(petal cli petal::client petal::loopback petal::keys CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_DEFINITIONS PETAL_VERSION="${PROJECT_VERSION}")

# Built as an app would build it, with the public headers alone.
add_executable(restore_example examples/restore.cpp)
target_link_libraries(restore_example PRIVATE petal::client)

if(PETAL_BUILD_BENCHMARKS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt)
    add_subdirectory(bench)
endif()
