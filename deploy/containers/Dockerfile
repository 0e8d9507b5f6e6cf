# From the project's root:
#   docker build -f deploy/containers/Dockerfile -t whale-stream .
#   docker build -f deploy/containers/Dockerfile -t whale-stream:cuda --build-arg BACKEND=cuda .
FROM python:3.11-slim-bookworm AS installed
ARG BACKEND=cpu
RUN python -m venv /opt/whale-stream
ENV PATH=/opt/whale-stream/bin:$PATH PIP_CONSTRAINT=/src/constraints.txt
WORKDIR /src
COPY . .
# PyTorch's usual wheels bring CUDA's libraries, and NVIDIA's container toolkit brings the driver.
RUN if [ "$BACKEND" = cuda ]; then \
        pip install --no-cache-dir . "cupy-cuda13x>=14,<15"; \
    else \
        pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu --no-deps torch==2.13.0 \
        && pip install --no-cache-dir .; \
    fi

FROM python:3.11-slim-bookworm
# Debian keeps only the newest build of a package, so a pin would break at its next update.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libportaudio2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --groups audio --home-dir /data --create-home whale-stream
COPY --from=installed /opt/whale-stream /opt/whale-stream
ENV PATH=/opt/whale-stream/bin:$PATH HOME=/data XDG_DATA_HOME=/data \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 5556 9464
ENTRYPOINT ["whale-stream"]
CMD ["--demo"]
