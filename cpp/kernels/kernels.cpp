// Built once for each instruction set; EXACTVEC_KERNEL_SET names that copy's one public symbol.
#include "kernels/block.hpp"
#include "kernels/gather.hpp"
#include "kernels/multiply.hpp"
#include "kernels/run.hpp"
#include "kernels/slice.hpp"
#include "kernels/transpose.hpp"
#include "kernels/walk.hpp"

namespace exactvec {
namespace {

template <typename Real>
constexpr Kernels<Real> kTable = {
    kLanes<Real>,
    multiply<Real>,
    block_peaks<Real>,
    block_winners<Real>,
    block_exponentiate<Real>,
    block_softplus<Real>,
    gather_dots<Real>,
    gather_residuals<Real>,
    gather_sum<Real>,
    scatter_add<Real>,
    slice_product<Real>,
    dot<Real>,
    combine<Real>,
    scale_columns<Real>,
    matrix_vector<Real>,
    transpose<Real>,
    mix<Real>,
    exponentiate<Real>,
};

}  // namespace

extern const KernelSet EXACTVEC_KERNEL_SET = {kTable<float>, kTable<double>, walk, peak_loop};

}  // namespace exactvec
