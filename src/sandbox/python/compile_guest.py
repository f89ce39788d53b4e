"""Compiles the guest's modules into one file. It runs unconfined, and runs none of them."""

import marshal
import os
import sys

package, target = sys.argv[1:]
codes = {}
for name in os.listdir(package):
    if name.endswith(".py"):
        path = os.path.join(package, name)
        with open(path, "rb") as source:
            codes[path] = compile(source.read(), path, "exec")

# A guest that starts meanwhile must not see half of the file.
with open(f"{target}.part", "wb") as file:
    file.write(sys.version.encode() + marshal.dumps(codes))
os.replace(file.name, target)
print("null")
