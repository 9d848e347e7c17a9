# Build from the repository's root:  docker build -f docker/Dockerfile --target web .
FROM python:3.11-slim AS source
WORKDIR /source
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/wheel/requirements.txt PYTHONUNBUFFERED=1 \
    TRIAD_HOME=/var/lib/triad/home HF_HOME=/var/lib/triad/models TRIAD_LOG=json
# A named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home triad \
    && install -d -o triad -m 700 /var/lib/triad /var/lib/triad/home /var/lib/triad/files /var/lib/triad/models
COPY --from=source /wheel /source/requirements.txt /wheel/
ENTRYPOINT ["triadsite"]

FROM base AS web
RUN pip install /wheel/*.whl
USER 10001
EXPOSE 8000
CMD ["serve", "--no-worker", "--host", "0.0.0.0", "--port", "8000"]

# On Linux, torch's wheel brings the CUDA libraries. The host needs only the driver and NVIDIA's container toolkit.
FROM base AS worker
RUN pip install "$(echo /wheel/*.whl)[worker]"
USER 10001
CMD ["worker"]
