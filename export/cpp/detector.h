// Face proposals from one run of the network over a mosaic of the image's halvings. See docs/contract.md.
#pragma once

#include "network.h"

struct Proposal {
  Box box;
  double score;
};

// Return the proposals, best first. `min_face` is the side in pixels of the smallest face to look for, or 0.
std::vector<Proposal> Detect(Network& detector, const Image& image, double min_face);
