FROM python:3.11-slim

# PyTorch's own index of CPU builds makes the image several GB smaller.
ARG PIP_EXTRA_INDEX_URL
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[production]" \
    && rm -r /source \
    && useradd --uid 10001 --create-home xylolab \
    && install -d -o xylolab -m 700 /data \
    && install -d -o xylolab -m 755 /secrets

USER xylolab
WORKDIR /data
ENV XYLOLAB_HOME=/data/lab NUMBA_CACHE_DIR=/data/numba PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["xylolab", "serve", "--host", "0.0.0.0"]
