# First put a wheel in this folder: pip wheel --no-deps PATH_TO_STARLACE
FROM ann-benchmarks
COPY ann_benchmarks/algorithms/starlace/*.whl /tmp/
RUN pip install /tmp/starlace-*.whl
