#!/usr/bin/env bash
# Writes the made-up files of the README's first examples to the current folder, with the nxa on $PATH.
set -euo pipefail

# Two years of daily temperatures on a grid of 2 degrees, packed into 16 bits.
nxa run "(arange(731) | axes(time)) as day
  | (arange(90, -91, -2) | axes(lat)) as north
  | (arange(0, 360, 2) | axes(lon)) as east
  | radians(north) as angle
  | 0 * day + 250 + 50 * cos(angle) - 15 * sin(angle) * cos(day / 58.1) + 4 * sin(radians(3 * east))
  | .time = (day | attr(units='days since 2020-01-01'))
  | .lat = (north | attr(units=degrees_north)) | .lon = (east | attr(units=degrees_east))
  | attr(units=K)" -o era5.nc:t2m --pack i16

# Two checkpoints of a tiny model.
for step in 1000 2000; do
  nxa run "{\"embed.weight\": uniform(512, 64, seed=$step) | cast(f32), positions: arange(512)}" \
    -o "step-$step/"
  echo '{"torch_dtype": "float32"}' >"step-$step/config.json"
done

# A store with one chunk for each map.
nxa convert era5.nc maps.zarr --chunks time=1,lat=-1,lon=-1
