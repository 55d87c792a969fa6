// The optimiser. A pass is a list of small rules over primitives, so it serves every file format and exporter.
#pragma once

#include <span>

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// Looks at how a value is made. Returns an equal value that is cheaper to make, or an absent one.
// A rule may assume nothing about other readers: what it leaves unused is dropped, and what is still used stays.
using Rule = ops::Value (*)(ops::Value);
using Rules = std::span<const Rule>;

// Applies the rules until none fires. Each sweep is linear in the size of the program.
void rewrite(ops::Program& program, Rules rules);

// Drops and merges what does nothing.
Rules simplifications();
// Finds activations and normalisations that were spelled out in arithmetic.
Rules idioms();
// Moves the conversion to channels-first down the graph, until it cancels the next conversion to channels-last.
Rules layouts();
// Folds scaling, bias, residual and activation into the product or normalisation before them.
Rules fusions();

// Multiplies quantised values as integers, rather than after dequantising them.
Rules integer_products();
// Gathers and rearranges them as integers too.
Rules integer_moves();
// Turns the quantised constants that are left into floats.
Rules dequantized_constants();
// Folds scaling, bias, residual, activation and quantisation into the integer product before them.
Rules integer_fusions();

// Pools quantised images as bytes.
Rules byte_pools();
// Quantises before joining or moving, so that bytes are moved, and what makes the floats can take in the quantising.
Rules early_quantization();
// Adds and multiplies quantised tensors as bytes, and looks up any function of just one in a table.
Rules byte_arithmetic();

// Multiplies and gathers on weights that are quantised in blocks, rather than after dequantising them.
Rules block_products();
// Turns the blocks that are left into floats.
Rules dequantized_blocks();

// Shortens the steps around activations that are quantised on the fly.
Rules dynamic_quantization();
// Finds their grids with reductions and arithmetic, for a device that has no kernel for that.
Rules spelled_out_grids();

// Lets a gather read the packed weights of a product with the same table, so that the table is in memory once.
void share_tied_tables(ops::Program& program);

// Finds attention, and takes in the transpositions around it.
Rules attention();
// Joins a depthwise convolution to the pointwise ones around it.
Rules separable_convolutions();
// Joins a gather to the weighted sum of what it gathers, as in interpolation.
Rules weighted_gathers();
// Joins elementwise primitives into chains.
Rules chains();

void optimize(ops::Program& program, bool for_gpu);

}  // namespace flatrun::runtime::passes
