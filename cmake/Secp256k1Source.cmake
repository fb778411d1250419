# Gets the source of one release of libsecp256k1. Nothing is unpacked unless it has one of the checksums here.
set(PETAL_SECP256K1_ARCHIVE "" CACHE STRING "A file or URL to take libsecp256k1's source from, in place of the usual ones")

set(petal_secp256k1_version 0.5.0)
# Debian packs the release anew, so its archive and upstream's differ.
set(petal_secp256k1_debian_name libsecp256k1_${petal_secp256k1_version}.orig.tar.xz)
set(petal_secp256k1_debian_sha256 13b70138be52d7a23bdf0ea39ed79799a30eb855f2ed82c028357f6432cd536b)
set(petal_secp256k1_upstream_sha256 07934fde88c677abbc4d42c36ef7ef8d3850cd0c065e4f976f66f4f97502c95a)
set(petal_secp256k1_pool pool/main/libs/libsecp256k1/${petal_secp256k1_debian_name})
set(petal_secp256k1_urls
    https://deb.debian.org/debian/${petal_secp256k1_pool}
    https://archive.debian.org/debian/${petal_secp256k1_pool}
    https://github.com/bitcoin-core/secp256k1/archive/refs/tags/v${petal_secp256k1_version}.tar.gz)

# Sets `result` to the archive's address on each Debian mirror that apt is set up to use.
function(_petal_secp256k1_mirrors result)
    set(list_mirrors apt-get indextargets --format "$(REPO_URI)${petal_secp256k1_pool}")
    execute_process(COMMAND ${list_mirrors} "Origin: Debian" "Label: Debian" OUTPUT_VARIABLE found ERROR_QUIET)
    if(NOT found)
        # Until `apt-get update` has run, apt does not know whose each source is.
        cmake_host_system_information(RESULT codename QUERY DISTRIB_VERSION_CODENAME)
        execute_process(COMMAND ${list_mirrors} --no-release-info "Release: ${codename}" "Component: main"
            OUTPUT_VARIABLE found ERROR_QUIET)
    endif()
    string(REGEX MATCHALL "[^\n]+" found "${found}")
    list(REMOVE_DUPLICATES found)
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# Copies the file or URL `place` to `archive`. Sets `problem` to what went wrong, or to nothing.
function(_petal_secp256k1_try place through_apt archive problem)
    file(REMOVE ${archive})
    set(failure "")
    if(through_apt)
        # It knows apt's proxies, logins and kinds of address.
        execute_process(COMMAND /usr/lib/apt/apt-helper -o Acquire::Retries=1 download-file ${place} ${archive}
            TIMEOUT 300 RESULT_VARIABLE code OUTPUT_QUIET ERROR_QUIET)
        if(NOT code EQUAL 0)
            set(failure "apt could not download it")
        endif()
    elseif(place MATCHES "^[a-z]+://")
        file(DOWNLOAD ${place} ${archive} STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30 TIMEOUT 300)
        list(POP_FRONT status code)
        if(NOT code EQUAL 0)
            set(failure "${status}")
        endif()
    else()
        file(COPY_FILE ${place} ${archive} RESULT code)
        if(NOT code EQUAL 0)
            set(failure "${code}")
        endif()
    endif()
    if(NOT failure)
        file(SHA256 ${archive} sum)
        if(NOT sum MATCHES "^(${petal_secp256k1_debian_sha256}|${petal_secp256k1_upstream_sha256})$")
            set(failure "wrong SHA-256 ${sum}")
        endif()
    endif()
    set(${problem} "${failure}" PARENT_SCOPE)
endfunction()

# Writes the release to the file `archive`, or stops with an error.
function(_petal_secp256k1_get archive)
    set(cache ${PROJECT_SOURCE_DIR}/.deps)
    set(cached ${cache}/${petal_secp256k1_debian_name})
    set(mirrors "")
    if(PETAL_SECP256K1_ARCHIVE MATCHES "^[a-z]+://")
        set(places ${PETAL_SECP256K1_ARCHIVE})
    elseif(PETAL_SECP256K1_ARCHIVE)
        file(REAL_PATH ${PETAL_SECP256K1_ARCHIVE} places BASE_DIRECTORY ${CMAKE_SOURCE_DIR} EXPAND_TILDE)
    else()
        _petal_secp256k1_mirrors(mirrors)
        set(places ${cached} ${mirrors} ${petal_secp256k1_urls})
    endif()

    set(tried "")
    foreach(place IN LISTS places)
        set(through_apt OFF)
        if(place IN_LIST mirrors)
            set(through_apt ON)
        endif()
        _petal_secp256k1_try(${place} ${through_apt} ${archive} problem)
        if(problem)
            string(REGEX REPLACE "://[^/]*@" "://" without_login ${place})
            string(APPEND tried "  ${without_login}: ${problem}\n")
            continue()
        endif()
        # For the other build folders. The source folder may be read-only, so this may fail.
        if(PROJECT_IS_TOP_LEVEL AND NOT place STREQUAL cached)
            string(MD5 unique ${archive})
            execute_process(COMMAND ${CMAKE_COMMAND} -E make_directory ${cache} ERROR_QUIET)
            file(COPY_FILE ${archive} ${cached}.${unique} RESULT ignored)
            file(RENAME ${cached}.${unique} ${cached} RESULT ignored)
        endif()
        return()
    endforeach()

    file(REMOVE ${archive})
    message(FATAL_ERROR
        "Encrypted connections (BIP324) need libsecp256k1 with its ellswift module. This system has none, and the "
        "source of release ${petal_secp256k1_version} could not be had from:\n${tried}"
        "Do one of these:\n"
        "  - Connect to the network, and try again.\n"
        "  - Get ${petal_secp256k1_pool} from a Debian mirror.\n"
        "    Put it in ${cache}, or configure with -DPETAL_SECP256K1_ARCHIVE=FILE.\n"
        "  - Install libsecp256k1 0.4 or later, with its ellswift and schnorrsig modules.\n"
        "  - Configure with -DPETAL_ENCRYPTION=OFF, to build a Petal that sends everything in the clear.\n")
endfunction()

# Sets `result` to a folder of this build that holds the release, unpacked.
function(petal_secp256k1_source result)
    set(work ${PROJECT_BINARY_DIR}/secp256k1)
    set(source ${work}/${petal_secp256k1_version})
    if(NOT EXISTS ${source})
        file(REMOVE_RECURSE ${work})
        file(MAKE_DIRECTORY ${work})
        _petal_secp256k1_get(${work}/archive)
        # Renamed once it is whole, so that an interrupted run leaves nothing that passes for the source.
        file(ARCHIVE_EXTRACT INPUT ${work}/archive DESTINATION ${work}/unpacked TOUCH)
        file(GLOB top ${work}/unpacked/*secp256k1*)
        file(RENAME ${top} ${source})
        file(REMOVE_RECURSE ${work}/archive ${work}/unpacked)
    endif()
    set(${result} ${source} PARENT_SCOPE)
endfunction()
