// Built once for each instruction set; EXACTVEC_KERNEL_SET names that copy's one public symbol.
#include "kernels/block.hpp"
#include "kernels/gather.hpp"
#include "kernels/multiply.hpp"
#include "kernels/pairs.hpp"
#include "kernels/run.hpp"
#include "kernels/slice.hpp"

namespace exactvec {
namespace {

template <typename Real>
constexpr Kernels<Real> kTable = {
    kLanes<Real>,        multiply<Real>,           block_peaks<Real>,
    block_winners<Real>, block_exponentiate<Real>, block_softplus<Real>,
    pair_dots<Real>,     pair_pulls<Real>,         gather_sum<Real>,
    scatter_add<Real>,   slice_product<Real>,      dot<Real>,
    mix<Real>,           exponentiate<Real>,
};

}  // namespace

extern const KernelSet EXACTVEC_KERNEL_SET = {kTable<float>, kTable<double>, peak_loop};

}  // namespace exactvec
