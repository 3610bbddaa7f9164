libstatspool_a_SOURCES += \
	%D%/ceph.c %D%/ceph.h \
	%D%/dropin.c %D%/dropin.h \
	%D%/http.c %D%/http.h \
	%D%/sections.c %D%/sections.h \
	%D%/setting.c %D%/setting.h \
	%D%/storpool.c %D%/storpool.h \
	%D%/types.c %D%/types.h
