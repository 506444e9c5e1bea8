// A certificate as people read it.
#pragma once

#include "suites/certify/records.h"

namespace opcert {

std::string CertificateText(const Certificate& certificate, bool color);
std::string CertificateHtml(const Certificate& certificate);

// Whether a page of any release gives this certificate's verdict, subject, refusals and counts.
bool PageStates(std::string_view page, const Certificate& certificate);

}  // namespace opcert
