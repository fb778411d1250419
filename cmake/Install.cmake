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

# The libsecp256k1 that tools/setup fetched comes along, in a folder where it hides no other.
set(secp256k1_requires libsecp256k1)
if(PETAL_FETCHED_SECP256K1)
    install(DIRECTORY ${PETAL_FETCHED_SECP256K1}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/petal)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    foreach(target petal petal_c)
        if(TARGET ${target})
            set_property(TARGET ${target} PROPERTY INSTALL_RPATH $ORIGIN/petal $ORIGIN/${bin_to_lib}/petal)
        endif()
    endforeach()
    set(secp256k1_requires "")
    set(secp256k1_libs " \${libdir}/petal/libsecp256k1.so -Wl,-rpath,\${libdir}/petal")
endif()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/Petal)
install(EXPORT Petal NAMESPACE petal:: FILE PetalTargets.cmake DESTINATION ${package_directory})
configure_package_config_file(cmake/PetalConfig.cmake.in package/PetalConfig.cmake
    INSTALL_DESTINATION ${package_directory} PATH_VARS CMAKE_INSTALL_LIBDIR)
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
        "-lpetal -l${static_libs}${secp256k1_libs} -pthread")
endif()
