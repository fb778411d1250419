# Programs for those who work on Petal. None is installed.
petal_library(audit audit USES petal::privacy)
target_include_directories(petal_audit PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
petal_program(privacy_audit privacy_audit petal::audit)

if(PETAL_BUILD_RELAY)
    petal_program(iblt_table iblt_table petal::relay)
endif()
if(PETAL_BUILD_BENCHMARKS)
    add_subdirectory(bench)
endif()
