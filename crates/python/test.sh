#!/bin/sh
# Builds the wheel, installs it in a clean environment outside the checkout, and tests it there.
# Arguments go to pytest. The tools in .tools must have been installed.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$root/.tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The dev profile, so that what the workspace has compiled is used again.
cd "$root"
"$tools/build/bin/maturin" build --manifest-path crates/python/Cargo.toml --profile dev --features as-in-tests \
    --interpreter "$tools/readers/bin/python" --auditwheel skip --compression-method stored --out "$work/wheel"

cd "$work"
"$tools/build/bin/uv" venv --quiet --no-project --python "$tools/readers/bin/python" env
"$tools/build/bin/uv" pip install --quiet --python env wheel/*.whl

# First with nothing but what the wheel asks for.
env/bin/ca3 demo -o demo.ca3
env/bin/python -c 'import ca3; assert len(list(ca3.BlockDataset("demo.ca3", "imu", batch_size=100))) == 120'

# Then pytest, PyTorch and the other readers are lent to the environment, after its own packages.
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
"$tools/readers/bin/python" -c "$packages" > "$(env/bin/python -c "$packages")/readers.pth"
env/bin/python "$root/fixtures/surface/program.py" demo.ca3
cp -R "$root/crates/python/tests" tests
CA3_DEMO=$work/demo.ca3 CA3_SOURCE=$root env/bin/python -m pytest -ra tests "$@"
