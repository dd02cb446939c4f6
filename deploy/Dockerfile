# One image for every service, for amd64 and arm64.
FROM python:3.11.16-slim-bookworm AS base
# openTSNE needs OpenMP's runtime where it is built from source.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/firedamp/bin:$PATH

FROM base AS build
# openTSNE publishes no wheel for arm64.
RUN apt-get update && apt-get install --yes --no-install-recommends g++
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/firedamp \
    && pip --python /opt/firedamp/bin/python install --no-cache-dir --constraint constraints.txt . \
    && cd /opt/firedamp/lib/python3.11/site-packages \
    && find numba scipy sklearn -type d -name tests -prune -exec rm -r {} +
# Compile the detector now, so that a restart does not leave the site unwatched while it does.
RUN python -c "from firedamp.alarms.panel import warm_up; warm_up()"

FROM base
COPY --from=build /opt/firedamp /opt/firedamp
RUN groupadd --gid 10001 firedamp \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/firedamp firedamp \
    && install --directory --owner firedamp --group firedamp /var/lib/firedamp
ENV FIREDAMP_DATA_DIR=/var/lib/firedamp PYTHONUNBUFFERED=1
# A firedamp.toml here is read if there is one.
WORKDIR /etc/firedamp
USER 10001:10001
ENTRYPOINT ["firedamp"]
CMD ["--help"]
