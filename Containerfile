# The daemon as a milter on loopback. docs/deployment.md says how to wire it in.
#
#   podman build -t mailfilter .
#   podman run -d --network host -v mailfilter:/var/lib/mailfilter mailfilter
ARG BASE=docker.io/library/debian:bookworm-slim
FROM $BASE

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md /src/
COPY mailfilter /src/mailfilter
COPY contrib /src/contrib
RUN python3 -m venv /opt/mailfilter \
    && /opt/mailfilter/bin/pip install --no-cache-dir '/src[postgresql]' \
    && rm -r /src \
    && useradd --system --user-group --home-dir /var/lib/mailfilter mailfilter \
    && install -d -m 700 -o mailfilter -g mailfilter /var/lib/mailfilter /var/cache/mailfilter

ENV PATH=/opt/mailfilter/bin:/usr/bin:/bin NUMBA_CACHE_DIR=/var/cache/mailfilter
USER mailfilter
# This compiles the inner loops. Another kind of processor compiles them again as it starts.
RUN mailfilter demo >/dev/null && python -c 'import mailfilter.servers.milter.server'

ENV MAILFILTER_DB=/var/lib/mailfilter/mailfilter.db
VOLUME /var/lib/mailfilter
ENTRYPOINT ["mailfilter"]
CMD ["serve", "--milter", "127.0.0.1:11336"]
