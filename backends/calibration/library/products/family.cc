#include "backends/calibration/library/products/products.h"

namespace opcert::library {

Family ProductFamily() {
  return FusedProducts() + ScaledProducts() + GgufProducts() + ProductMethods();
}

}  // namespace opcert::library
