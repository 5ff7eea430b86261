# The targets are sdk, evaluation and the built-in models. `make images` builds and tags them.
# Packages are installed in stages of their own, so that a CA bundle or an index address given for
# the build reaches no image. Code is copied last, so that a change to it rebuilds in seconds.
# clickvar builds each stage that a target starts from as an image of its own, and then removes the
# stages that installed its packages, which would take as much room again.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS installer
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX=${PIP_INDEX_URL}
COPY pins/base.txt ca-bundle.cr[t] /build/
RUN if [ -f /build/ca-bundle.crt ]; then cat /build/ca-bundle.crt >> /etc/ssl/certs/ca-certificates.crt; fi
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_CERT=/etc/ssl/certs/ca-certificates.crt \
    UV_CONSTRAINT=/build/base.txt UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON=/opt/venv/bin/python \
    PIP_INDEX_URL=${PIP_INDEX_URL} UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX} PATH=/build/uv/bin:${PATH}
RUN python -m venv /opt/venv \
 && /opt/venv/bin/pip install -q --no-cache-dir --target /build/uv -c /build/base.txt uv

FROM installer AS runtime-packages
RUN uv pip install isal numpy simpleitk

FROM ${BASE} AS runtime
RUN useradd --create-home --uid 1000 clickvar && install -d -o clickvar /opt/clickvar /output
COPY --from=runtime-packages --chown=clickvar /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:${PATH} PYTHONPATH=/opt/clickvar PYTHONUNBUFFERED=1
LABEL org.grand-challenge.api-method=invoke
WORKDIR /opt/clickvar
USER clickvar

FROM runtime AS sdk
CMD ["python", "-m", "clickvar_contract.serve", "model.py"]
COPY --chown=clickvar contract/ ./

FROM installer AS evaluation-packages
COPY pins/evaluation.txt /build/
RUN uv pip install --prefix /packages -r /build/evaluation.txt \
 && cd /packages/lib/*/site-packages && rm -r numpy* && find . -name tests -prune -exec rm -r {} +

FROM runtime AS evaluation-runtime
COPY --from=evaluation-packages /packages /opt/venv

FROM evaluation-runtime AS evaluation
ENTRYPOINT ["python", "-m", "clickvar_evaluation"]
COPY --chown=clickvar evaluation/ ./
COPY --chown=clickvar contract/ ./
RUN python -c "from clickvar_evaluation.metrics import warm_up; warm_up()"

FROM runtime AS region-growing
ENTRYPOINT ["python", "-m", "clickvar_contract.serve"]
CMD ["clickvar_algorithm.region_growing:RegionGrowing"]
COPY --chown=clickvar contract/ algorithm/ ./

FROM runtime AS prompt-only
ENTRYPOINT ["python", "-m", "clickvar_contract.serve"]
CMD ["clickvar_algorithm.prompt_only:PromptOnly"]
COPY --chown=clickvar contract/ algorithm/ ./

FROM installer AS torch-packages
# "cpu" leaves out the CUDA libraries, which are most of the image.
ARG TORCH=cuda
COPY pins/torch.txt /build/
RUN uv pip install --prefix /packages -c /build/torch.txt $([ "${TORCH}" = cpu ] && echo --torch-backend=cpu) safetensors torch \
 && cd /packages/lib/*/site-packages && rm -rf torch/include && find sympy networkx -name tests -prune -exec rm -r {} +

FROM runtime AS torch
COPY --from=torch-packages /packages /opt/venv

FROM torch AS promise
ENTRYPOINT ["python", "-m", "clickvar_contract.serve"]
CMD ["clickvar_algorithm.promise.model:Promise"]
COPY --chown=clickvar contract/ algorithm/ ./

FROM installer AS sam2-packages
COPY pins/sam2.txt /build/
RUN uv pip install --prefix /packages -c /build/sam2.txt transformers

FROM torch AS sam2-runtime
COPY --from=sam2-packages /packages /opt/venv

FROM sam2-runtime AS sam2
ENTRYPOINT ["python", "-m", "clickvar_contract.serve"]
CMD ["clickvar_algorithm.sam2.model:Sam2"]
COPY --chown=clickvar contract/ algorithm/ ./

FROM installer AS nninteractive-packages
ARG TORCH=cuda
COPY pins/nninteractive.txt /build/
RUN uv pip install --prefix /packages --no-deps -r /build/nninteractive.txt $([ "${TORCH}" = cpu ] && echo --torch-backend=cpu)

FROM torch AS nninteractive-runtime
COPY --from=nninteractive-packages /packages /opt/venv

FROM nninteractive-runtime AS nninteractive
ENTRYPOINT ["python", "-m", "clickvar_contract.serve"]
CMD ["clickvar_algorithm.nninteractive.model:NnInteractive"]
COPY --chown=clickvar contract/ algorithm/ ./
