"""`install_conda.py FOLDER PACKAGE`: a program from conda-forge, where Debian has none or too old a one."""

import asyncio
import sys

import rattler


async def install(folder, package):
    packages = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
