// A certificate as people read it.
#pragma once

#include "suites/certify/records.h"

namespace opcert {

std::string CertificateText(const Certificate& certificate, bool color);
std::string CertificateHtml(const Certificate& certificate);

}  // namespace opcert
