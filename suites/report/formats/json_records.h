// Records to JSON and back. Only the writers of JSON formats include this, since nlohmann is heavy.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "suites/report/report.h"

namespace opcert {

using Json = nlohmann::ordered_json;

// Each record lists its members once, for writing and for reading. Its Additions came after the
// first release, so a file may lack them.
template <class Visit>
void Members(Counts& c, Visit visit) {
  visit("checks", c.checks);
  visit("passed", c.passed);
  visit("failed", c.failed);
  visit("unsupported", c.unsupported);
  visit("inconclusive", c.inconclusive);
  visit("waived", c.waived);
}

template <class Visit>
void Members(Cell& c, Visit visit) {
  visit("op", c.op);
  visit("type", c.type);
  Members(c.counts, visit);
  visit("tolerance_used", c.tolerance_used);
}

template <class Visit>
void Additions(Cell& c, Visit visit) {
  visit("wtype", c.wtype);
  visit("sensitivity", c.sensitivity);
  visit("failed_digest", c.failed_digest);
}

template <class Visit>
void Members(Sensitivity& s, Visit visit) {
  visit("checked", s.checked);
  visit("smallest_error", s.smallest_error);
}

template <class Visit>
void Members(VariantReport& v, Visit visit) {
  visit("backend", v.backend);
  visit("variant", v.variant);
  visit("declarations", v.declarations);
  visit("results", v.cells);
  visit("unsupported_reasons", v.unsupported_reasons);
}

template <class Visit>
void Additions(VariantReport& v, Visit visit) {
  visit("unsupported_reasons_by_op", v.reasons_by_op);
}

template <class Visit>
void Members(WaiverUse& w, Visit visit) {
  visit("source", w.source);
  visit("name", w.name);
  visit("reason", w.reason);
  visit("link", w.link);
  visit("waived", w.waived);
  visit("passed", w.passed);
  visit("example", w.example);
}

template <class T>
concept Record = requires(T& value) {
  Members(value, [](const char*, auto&) {});
};
template <class T>
concept Extended = requires(T& value) {
  Additions(value, [](const char*, auto&) {});
};
template <class T>
concept Optional = requires(T& value) {
  value.has_value();
};
template <class T>
concept List = requires(T& value) {
  value.emplace_back();
};

template <class T>
concept Named = requires(T& value) {
  ReadName("", value);
};

template <class T>
Json Write(T& value, bool additions = true) {
  if constexpr (Record<T>) {
    Json object;
    const auto write = [&](const char* name, auto& member) {
      object[name] = Write(member, additions);
    };
    Members(value, write);
    if constexpr (Extended<T>) {
      if (additions) Additions(value, write);
    }
    return object;
  } else if constexpr (Optional<T>) {
    return value ? Write(*value, additions) : Json();
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (auto& item : value) array.push_back(Write(item, additions));
    return array;
  } else if constexpr (Named<T>) {
    return Name(value);
  } else if constexpr (std::is_same_v<T, double>) {
    // JSON has no number for these.
    if (std::isfinite(value)) return value;
    return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  } else {
    return value;
  }
}

template <class T>
void Read(const Json& json, T& value) {
  if constexpr (Record<T>) {
    Members(value, [&](const char* name, auto& member) { Read(json.at(name), member); });
    if constexpr (Extended<T>) {
      Additions(value, [&](const char* name, auto& member) {
        if (json.contains(name)) Read(json.at(name), member);
      });
    }
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) Read(json, value.emplace());
  } else if constexpr (List<T>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) Read(item, value.emplace_back());
  } else if constexpr (Named<T>) {
    ReadName(json.get<std::string>(), value);
  } else if constexpr (std::is_same_v<T, double>) {
    value = json.is_string() ? std::strtod(json.get<std::string>().c_str(), nullptr)
                             : json.get<double>();
  } else {
    json.get_to(value);
  }
}

// Text from a backend need not be UTF-8.
inline std::string JsonText(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace opcert
