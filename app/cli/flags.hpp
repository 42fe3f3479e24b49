// Every flag of the command line. A command lists those that it takes; parsing and help follow.
#pragma once

#include <string_view>

namespace nxa::app {

struct Flag {
  std::string_view name;   ///< "--output"
  std::string_view alias;  ///< "-o", or empty.
  std::string_view value;  ///< What help calls its value; empty if it takes none.
  std::string_view help;
  bool repeats = false;
};

namespace flags {

inline constexpr Flag pipeline{"--eval", "-e", "PIPELINE", "Apply a pipeline to the array."};
inline constexpr Flag with{"--with", "-w", "NAME=INPUT",
                           "Bind another array to a name for the pipeline.", /*repeats=*/true};

// Inputs.
inline constexpr Flag from{"--from", "", "FORMAT",
                           "Read INPUT as this format, whatever its content and suffix."};
inline constexpr Flag dtype{"--dtype", "", "DTYPE",
                            "The dtype of elements whose type the input does not tell."};
inline constexpr Flag name{"--name", "", "NAME", "The array to take from every INPUT."};
inline constexpr Flag raw{
    "--raw", "", "", "Take the stored values: apply no scale, offset, fill value or valid range."};
inline constexpr Flag unpack{"--unpack", "", "",
                             "Write packed arrays decoded, even if they are only moved."};
inline constexpr Flag allow_external{"--allow-external", "", "",
                                     "Let an input name files outside its own folder."};
inline constexpr Flag skip_rows{
    "--skip-rows", "", "0,-1",
    "Leave out these rows of a CSV INPUT; 0 is the first below its header, and -1 the last.",
    /*repeats=*/true};

// Some of a file's arrays.
inline constexpr Flag include{"--include", "", "GLOB",
                              "Take only the arrays whose names match; * crosses /.",
                              /*repeats=*/true};
inline constexpr Flag exclude{"--exclude", "", "GLOB", "Leave out the arrays whose names match.",
                              /*repeats=*/true};
inline constexpr Flag where{"--where", "", "GLOB",
                            "Apply -e, --attr and --pack only to the arrays whose names match.",
                            /*repeats=*/true};
inline constexpr Flag except{"--except", "", "GLOB",
                             "Apply -e, --attr and --pack to none of the arrays whose names match.",
                             /*repeats=*/true};
inline constexpr Flag kind{
    "--kind", "", "KIND", "Apply -e, --attr and --pack only to float, int, complex or bool arrays.",
    /*repeats=*/true};

// Raw inputs.
inline constexpr Flag shape{"--shape", "", "480,-1",
                            "The shape of a raw INPUT; -1 is as many as it holds."};
inline constexpr Flag skip{"--skip", "", "BYTES", "The length of a raw INPUT's header."};
inline constexpr Flag endian{"--endian", "", "little|big", "The byte order of a raw INPUT."};
inline constexpr Flag order{"--order", "", "C|F", "F if a raw INPUT's first axis varies fastest."};
inline constexpr const Flag* layout[] = {&shape, &skip, &endian, &order};

// Several inputs.
inline constexpr Flag stack{"--stack", "", "", "Join the inputs along a new axis."};
inline constexpr Flag cat{"--cat", "", "", "Join the inputs along one of their axes."};
inline constexpr Flag merge{"--merge", "", "", "Unite the arrays of the inputs in one group."};
inline constexpr Flag axis{
    "--axis", "", "AXIS",
    "The number or name of the axis of --stack or --cat; by default the unlimited one, or 0."};

// An input that is only described, by --shape.
inline constexpr Flag strides{"--strides", "", "12,4,1",
                              "Without INPUT: the strides, in elements; by default C order."};
inline constexpr Flag offset{"--offset", "", "N",
                             "Without INPUT: the position of the first element."};

// Outputs.
inline constexpr Flag output{"--output", "-o", "OUTPUT",
                             "Where the result goes: PATH, PATH:NAME, or - for standard output."};
inline constexpr Flag overwrite{"--overwrite", "-O", "",
                                "Replace an existing file, or with PATH:NAME an existing array."};
inline constexpr Flag allow_loss{"--allow-loss", "", "",
                                 "Leave out what the output cannot hold, instead of failing."};
inline constexpr Flag in_place{"--in-place", "", "",
                               "Add to the HDF5 file itself, not to a copy: faster, but a crash "
                               "can damage it."};
inline constexpr Flag shard_size{"--shard-size", "", "SIZE",
                                 "Write a folder of safetensors shards of at most this size."};
inline constexpr Flag to{"--to", "", "FORMAT",
                         "The output's format, whatever its suffix. Alone it means -o -."};
inline constexpr Flag chunks{"--chunks", "", "64,64,-1",
                             "The shape of the output's chunks; -1 is a whole axis. With "
                             "time=-1,lat=10 the other axes are automatic."};
inline constexpr Flag shards{"--shards", "", "512,512,-1",
                             "Put Zarr's chunks together in files of this shape, a multiple of "
                             "theirs. It takes -1 and names as --chunks does."};
inline constexpr Flag zarr_format{"--zarr-format", "", "2|3",
                                  "The version of a new Zarr store; by default 3."};
inline constexpr Flag compress{"--compress", "", "CODEC", "none, gzip[:LEVEL] or zstd[:LEVEL]."};
inline constexpr Flag keep_layout{
    "--keep-layout", "", "", "Store a view as that view, in no more bytes than its source (nxa)."};
inline constexpr Flag rename{"--rename", "", "REGEX=REPLACEMENT",
                             "Rename the arrays whose names match; $1 is the first group.",
                             /*repeats=*/true};
inline constexpr Flag table{
    "--table", "", "", "Give CSV with a row for each element: its coordinates, then its values."};
inline constexpr Flag pack{"--pack", "", "DTYPE",
                           "Store floats as these integers, with a scale and an offset."};
inline constexpr Flag attr{"--attr", "", "NAME=VALUE",
                           "Set an attribute: JSON if it parses, else text.", /*repeats=*/true};

// Comparisons.
inline constexpr Flag atol{"--atol", "", "NUMBER", "Let |a - b| be up to atol + rtol * |b|."};
inline constexpr Flag rtol{"--rtol", "", "NUMBER",
                           "The relative part of that; both are 0 by default."};
inline constexpr Flag ulp{"--ulp", "", "N",
                          "Let a and b lie N steps apart in the narrower of their float dtypes."};
inline constexpr Flag same_dtype{"--same-dtype", "", "", "Count different dtypes as a difference."};

// Text.
inline constexpr Flag full{"--full", "", "", "Print every element, however many there are."};
inline constexpr Flag json{"--json", "", "", "Print JSON, one object per line."};

inline constexpr Flag mpi{"--mpi", "", "",
                          "Share the job among the ranks that mpirun or srun has started."};

// Everywhere.
inline constexpr Flag threads{"--threads", "", "N",
                              "The most threads; by default one for each CPU."};
inline constexpr Flag memory{"--memory", "", "SIZE",
                             "The working memory, such as 64M or 2G; by default 1G. What does not "
                             "fit spills to $TMPDIR."};
inline constexpr Flag strict{"--strict", "", "", "Make every warning an error."};
inline constexpr Flag quiet{"--quiet", "-q", "", "Print no warnings and no progress bar."};
inline constexpr Flag help{"--help", "-h", "", "Describe the command."};
inline constexpr Flag version{"--version", "", "", "Print nxa's version."};

/// Those that every command takes.
inline constexpr const Flag* common[] = {&threads, &memory, &strict, &quiet, &help, &version};

}  // namespace flags
}  // namespace nxa::app
