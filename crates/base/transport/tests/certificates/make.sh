#!/bin/sh
# Makes the test certificates beside this file with OpenSSL 3. The keys protect nothing.
# Run it under `faketime 2020-01-01`, so that they are valid whatever a clock says.
set -eu
cd "$(dirname "$0")"

openssl ecparam -name prime256v1 -genkey -out sec1.key
openssl genrsa -traditional -out pkcs1.key 2048
openssl req -x509 -key pkcs1.key -subj /CN=root -days 36500 -out root.crt

# issue NAME SUBJECT ISSUER EXTENSIONS [OPTION...]; without extensions the result is version 1.
issue() {
    name=$1 subject=$2 issuer=$3 extensions=$4
    shift 4
    key=sec1.key
    [ "$issuer" != root ] || key=pkcs1.key
    printf '%b' "$extensions" >extensions.tmp
    [ -z "$extensions" ] || set -- "$@" -extfile extensions.tmp
    openssl req -new -key sec1.key -subj "$subject" |
        openssl x509 -req -CA "$issuer.crt" -CAkey "$key" -days 36000 -out "$name.crt" "$@"
    rm extensions.tmp
}

issue v1 /CN=old/O=a/O=b root ''
issue sha1 /CN=weak root 'extendedKeyUsage=clientAuth' -sha1
issue server-only /CN=server root 'extendedKeyUsage=serverAuth'
issue critical /CN=critical root '1.2.3.4=critical,ASN1:NULL'
issue middle /CN=middle root 'basicConstraints=critical,CA:TRUE,pathlen:0'
issue below-middle /CN=deep middle 'basicConstraints=critical,CA:TRUE'
issue too-deep /CN=too-deep below-middle 'extendedKeyUsage=clientAuth'
issue below-v1 /CN=forged v1 'extendedKeyUsage=clientAuth'
issue plain /CN=plain root 'basicConstraints=CA:FALSE'
issue below-plain /CN=forged plain 'extendedKeyUsage=clientAuth'
