# Build from the repository's root: docker build -f docker/Dockerfile -t ls-misc .
FROM python:3.12-slim AS build
WORKDIR /src
RUN python -m venv /opt/ls-misc
ENV PATH=/opt/ls-misc/bin:$PATH PIP_NO_CACHE_DIR=1

# Dependencies first, so that a change to the source does not install them again.
COPY pyproject.toml ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && pip install -r requirements.txt
COPY README.md ./
COPY ls_misc ./ls_misc
RUN pip install --no-deps .

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home ls-misc && install -d -o ls-misc -m 700 /data
COPY --from=build /opt/ls-misc /opt/ls-misc
# Inside a container, loopback is the container itself, so listen on every address.
ENV PATH=/opt/ls-misc/bin:$PATH LS_MISC_STATE_DIR=/data LS_MISC_HOST=0.0.0.0 LS_MISC_PORT=9090
# The options are /data/ls-misc/ls-misc.toml, which `setup --save` makes.
ENV XDG_CONFIG_HOME=/data
USER 10001
VOLUME /data
EXPOSE 9090
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD python -c "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['LS_MISC_PORT'])); c.request('GET', '/health'); exit(c.getresponse().status != 200)"
ENTRYPOINT ["ls-misc"]
CMD ["listen"]
