#!/usr/bin/env bash
# The Debian packages and the tarball, unpacked.
set -euo pipefail
# shellcheck source=test/install/common.sh
. "$(dirname "$0")/common.sh"

cpack --config "$build/CPackConfig.cmake" -B packages
runtime=(packages/libtarget0_*.deb) development=(packages/libtarget-dev_*.deb)
expect 0 'libc6' dpkg-deb --field "${runtime[0]}" Depends
expect 1 '^0$' grep -ciE 'llvm|clang' < <(dpkg-deb --field "${runtime[0]}" Depends)
expect 0 'libtarget0 \(= .*libllvm22' dpkg-deb --field "${development[0]}" Depends

dpkg-deb --extract "${runtime[0]}" root
expect 0 '^plugin host: 1 device$' root/usr/bin/tgt info
expect 1 'needs the codegen library' root/usr/bin/tgt compile kernel.c
expect 0 'libtarget\.so\.0\.[0-9.]+$' realpath -e root/usr/lib/libtarget/compat/libomptarget.so

dpkg-deb --extract "${development[0]}" root
shown installing.md cmake find_package | build_saxpy -DCMAKE_PREFIX_PATH="$scratch/root/usr"

# Both kinds hold all that an installed prefix does.
mkdir tarball && tar -xf packages/libtarget-*.tar.gz -C tarball --strip-components 1
files() { (cd "$1" && find . | sort); }
diff <(files "$prefix") <(files root/usr)
diff <(files "$prefix") <(files tarball)
expect 0 'kernel saxpy' tarball/bin/tgt inspect consumer/saxpy
