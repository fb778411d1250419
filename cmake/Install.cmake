# What `cmake --install` puts in place. Every path in it is relative, so the prefix may be chosen late, or moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Each module is defined after those that it uses, so the reverse is an order in which they link.
get_property(libraries DIRECTORY src PROPERTY BUILDSYSTEM_TARGETS)
list(REVERSE libraries)
install(TARGETS ${libraries} EXPORT Petal INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/petal TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/petal RENAME copyright)
install(DIRECTORY docs/ tools/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/petal)
if(TARGET petal)
    install(TARGETS petal)
endif()

# A private libsecp256k1 is one of those libraries.
if(TARGET petal_secp256k1)
    get_target_property(license petal_secp256k1 PETAL_LICENSE)
    install(FILES ${license} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/petal RENAME copyright.libsecp256k1)
    set(secp256k1_requires "")
    set(secp256k1_libs " -lpetal_secp256k1")
else()
    set(secp256k1_requires libsecp256k1)
    set(secp256k1_libs "")
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/Petal)
install(EXPORT Petal NAMESPACE petal:: FILE PetalTargets.cmake DESTINATION ${package_directory})
configure_package_config_file(cmake/PetalConfig.cmake.in package/PetalConfig.cmake
    INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(package/PetalConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/PetalConfig.cmake ${PROJECT_BINARY_DIR}/package/PetalConfigVersion.cmake
    DESTINATION ${package_directory})

# petal_pkg_config(NAME DESCRIPTION REQUIRES LIBS) installs NAME.pc.
function(petal_pkg_config name description requires libs)
    file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    configure_file(cmake/petal.pc.in package/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(filter_requires "fmt libcrypto libhwy ${secp256k1_requires}")
petal_pkg_config(petal-filter "BIP37 filters and proofs, for C++20" "${filter_requires}"
    "-lpetal_filter -lpetal_primitives -lpetal_crypto -lpetal_base${secp256k1_libs}")
if(NOT PETAL_FILTER_ONLY)
    petal_pkg_config(petal-c "${PROJECT_DESCRIPTION}, for C" "" -lpetal)
    # A C app finds all that it calls in the shared library, and so takes nothing from the static ones. A C++
    # app finds nothing in the shared one.
    list(REMOVE_ITEM libraries petal_c petal_c_static)
    list(JOIN libraries " -l" static_libs)
    petal_pkg_config(petal "${PROJECT_DESCRIPTION}, for C and C++20" "${filter_requires} sqlite3"
        "-lpetal -l${static_libs} -pthread")
endif()
