FROM python:3.11-slim AS build
# "cluster,gpu" adds PyTorch, which brings CUDA's libraries with it.
ARG EXTRAS=cluster
RUN python -m venv /opt/mhl
WORKDIR /source
COPY . .
RUN /opt/mhl/bin/pip install --no-cache-dir -c constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim
COPY --from=build /opt/mhl /opt/mhl
# A new volume takes the owner and mode of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home mhl && install -d -o mhl -g mhl -m 0700 /data
ENV PATH=/opt/mhl/bin:$PATH MHL_HOME=/data PYTHONUNBUFFERED=1
USER mhl
WORKDIR /data
ENTRYPOINT ["mhl"]
CMD ["--help"]
