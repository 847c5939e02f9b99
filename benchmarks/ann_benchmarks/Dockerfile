# For ann-benchmarks. First put a wheel in this folder: pip wheel --no-deps PATH_TO_STARLACE
# The harness's own base image has Python 3.10, which is too old, so this one stands in for it.
FROM python:3.12-slim
WORKDIR /home/app
COPY requirements.txt run_algorithm.py ./
COPY ann_benchmarks/algorithms/starlace/*.whl /opt/
RUN pip install --no-cache-dir -r requirements.txt /opt/starlace-*.whl
ENTRYPOINT ["python", "-u", "run_algorithm.py"]
