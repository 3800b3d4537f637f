# The release workflow lays out the context, from the archives.
FROM scratch
ARG TARGETARCH
COPY ca-certificates.crt /etc/ssl/certs/
COPY $TARGETARCH/wherry /usr/local/bin/
COPY $TARGETARCH/LICENSE $TARGETARCH/NOTICE $TARGETARCH/THIRD-PARTY-NOTICES /usr/share/doc/wherry/
COPY --chown=65532 --chmod=700 data /data
ENV PATH=/usr/local/bin
USER 65532
VOLUME /data
EXPOSE 6443
ENTRYPOINT ["wherry"]
# The administrator's kubeconfig is then /data/kubeconfig.
CMD ["serve", "--data-dir=/data", "--bind-address=0.0.0.0"]
