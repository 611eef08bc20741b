# From the top of the checkout:
#   docker build -f deploy/Dockerfile -t reviewpulse:0.3.0 .
#   docker build -f deploy/Dockerfile -t reviewpulse-training:0.3.0 --target training .

FROM python:3.11-slim-bookworm AS base
# Group 0 may write too, for clusters that choose the user's number themselves.
RUN useradd --uid 10001 --home-dir /tmp --no-create-home reviewpulse \
    && install -d -o 10001 -g 0 -m 770 /var/lib/reviewpulse /var/lib/reviewpulse-store \
    && ln -s /opt/reviewpulse/launch /usr/local/bin/reviewpulse
ENV HOME=/tmp PYTHONUNBUFFERED=1
WORKDIR /var/lib/reviewpulse
ENTRYPOINT ["reviewpulse"]

FROM mambaorg/micromamba:2.3.2 AS micromamba

FROM base AS training
# PyPI's torch brings several GB of CUDA. conda-forge has a build for the CPU alone.
RUN --mount=from=micromamba,source=/bin/micromamba,target=/mnt/micromamba \
    --mount=type=cache,target=/var/cache/mamba \
    /mnt/micromamba create --yes --root-prefix /var/cache/mamba --prefix /opt/reviewpulse \
    --override-channels --channel conda-forge python=3.11 pip "pytorch-cpu>=2.9"
RUN --mount=target=/source sh /source/deploy/image/install /opt/reviewpulse train,avro,s3
# Its default holds the user's name, and a cluster may choose a user who has none.
ENV TORCHINDUCTOR_CACHE_DIR=/tmp/torch
USER 10001
CMD ["--help"]

FROM base AS worker
ARG EXTRAS=avro,s3
RUN python -m venv /opt/reviewpulse
RUN --mount=target=/source sh /source/deploy/image/install /opt/reviewpulse "$EXTRAS"
ENV REVIEWPULSE_HOST=0.0.0.0 REVIEWPULSE_STATE_DIR=/var/lib/reviewpulse
USER 10001
EXPOSE 6066
CMD ["run"]
