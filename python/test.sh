#!/bin/sh
# Lints the package, builds its wheel without optimization, installs that and tests it.
set -eu
cd "$(dirname "$0")/.."
environment=target/python
python3 -m venv $environment
PATH=$PWD/$environment/bin:$PATH
pip install --quiet maturin mypy pytest ruff

ruff format --check
ruff check
mypy
cargo clippy --package spv-opt-python --features extension -- -D warnings
rm -rf $environment/wheels
maturin build --profile dev --strip --compatibility linux --out $environment/wheels
pip install --quiet --force-reinstall $environment/wheels/*.whl
pytest -q -p no:cacheprovider python/tests
