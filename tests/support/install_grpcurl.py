"""`install_grpcurl.py FOLDER`: Debian has no grpcurl, so it comes from conda-forge."""

import asyncio
import sys

import rattler


async def install(folder):
    packages = await rattler.solve(["conda-forge"], ["grpcurl"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
