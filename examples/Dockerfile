# From the root of the repository: docker build -f examples/Dockerfile -t wherry .
FROM rust:1-trixie AS build
COPY . /source
RUN cargo install --locked --path /source/crates/wherry --root /installed

FROM debian:trixie-slim
RUN install -d -o 65532 -m 700 /data
COPY --from=build /installed/bin/wherry /usr/local/bin/
USER 65532
VOLUME /data
EXPOSE 6443
ENTRYPOINT ["wherry"]
# The administrator's kubeconfig is then /data/kubeconfig.
CMD ["serve", "--data-dir=/data", "--bind-address=0.0.0.0"]
