# The gateway's image. From the top of the checkout:
#
#   docker build -f deploy/Dockerfile -t egret .

# A Debian in which egret is compiled. Its libraries and root certificates go into the image.
ARG BUILDER=debian:12-slim
# What the image is laid over. egret needs nothing from it, so any base will do.
ARG BASE=scratch

FROM ${BUILDER} AS build
# The path in the builder of an egret that is compiled already. The checkout is at /src.
ARG BINARY=
COPY . /src
RUN /src/deploy/gather-image /image "${BINARY}"

FROM ${BASE}
COPY --from=build /image/system/ /
COPY --from=build --chown=65532:65532 /image/writable/ /
ENV PATH=/egret/bin:${PATH} EGRET_HOME=/state SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
EXPOSE 3128
HEALTHCHECK --interval=5s --timeout=5s CMD ["egret", "health"]
ENTRYPOINT ["egret"]
CMD ["serve", "-c", "/policy", "--listen", "0.0.0.0:3128"]
