# PostgreSQL with the extension:
#   docker build --build-arg POSTGRES_TAG=18 -t postgres-snowflake .
# The extension alone, as an image volume for CloudNativePG (PostgreSQL 18 or later):
#   docker build --build-arg POSTGRES_TAG=18-trixie --target extension -t snowflake-extension .

# Any tag of the official image that is based on Debian.
ARG POSTGRES_TAG=18

FROM postgres:${POSTGRES_TAG} AS build
COPY . /source
RUN /source/scripts/build-image /image

FROM scratch AS extension
COPY --from=build /image/ /

FROM postgres:${POSTGRES_TAG} AS server
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libcurl4 && \
    rm -rf /var/lib/apt/lists/*
COPY --from=build /image/lib/ /usr/lib/postgresql/${PG_MAJOR}/lib/
COPY --from=build /image/share/ /usr/share/postgresql/${PG_MAJOR}/
COPY --from=build /image/licenses/snowflake/ /usr/share/doc/snowflake/
