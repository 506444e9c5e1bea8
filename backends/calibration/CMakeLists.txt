opcert_library(opcert_calibration PUBLIC opcert_adapter)
opcert_plugin(faulty calibration SOURCES faulty/main.cc LINK opcert_calibration)
opcert_plugin(correct calibration SOURCES correct/main.cc LINK opcert_calibration)
