#!/bin/sh
# Makes .tools/dlio (6 GB): DLIO 2.0.0 on Python 3.12, and the ca3 package built from this checkout.
# Run it again after a change to CA3. PROFILE=dev builds faster, and is no good for timing.
set -eu
cd "$(dirname "$0")/../.."
uv=.tools/build/bin/uv
env=.tools/dlio

make build-tools
# The HDF5 library needs a newer CMake than some systems have.
export CMAKE="$PWD/.tools/build/bin/cmake"

[ -d $env ] || $uv venv --no-project --python "$(scripts/find-python)" $env
# Without its own dependencies, of which DALI, torchvision and torchaudio are not needed here.
$uv pip install --quiet --python $env --no-deps dlio-benchmark==2.0.0
# DLIO imports TensorFlow even for PyTorch, and a module that later versions of pydftracer lack.
$uv pip install --quiet --python $env --requirements measurement/dlio/requirements.txt

wheels=$(mktemp -d)
trap 'rm -rf "$wheels"' EXIT
.tools/build/bin/maturin build --manifest-path crates/python/Cargo.toml --profile "${PROFILE:-release}" \
    --interpreter $env/bin/python --auditwheel skip --compression-method stored --out "$wheels"
$uv pip install --python $env --no-deps --reinstall "$wheels"/*.whl
